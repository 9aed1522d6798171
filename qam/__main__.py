from qam.cli import main

main(prog_name="qam")
