from gfxmatrix.frontends.cli import main

main()
