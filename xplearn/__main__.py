from xplearn.cli import main

main()
