from xplearn.cli import main

if __name__ == "__main__":  # a sweep's worker processes import this too
    main()
