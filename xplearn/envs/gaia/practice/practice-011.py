print(sum(n * n % 35 for n in range(162)))
