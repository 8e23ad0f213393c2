x = 95
for _ in range(275):
    x = (x * 31 + 7) % 1009
print(x)
