print(sum(map(int, str(81**162))))
