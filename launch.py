from momentbench.harness.cli import main

main()
