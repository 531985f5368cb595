from gpuqual.cli.app import main

main()
