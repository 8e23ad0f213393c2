print(sum(n ^ 57 for n in range(241)))
