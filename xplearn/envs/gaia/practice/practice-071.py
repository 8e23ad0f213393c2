print(sum(str(n * 67).count("7") for n in range(201 * 9)))
