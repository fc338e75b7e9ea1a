from mmgesture.cli import main

main()
