print(pow(71, 168, 9973))
