from superred.cli import main

main(prog_name="superred")
