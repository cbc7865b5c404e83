"""`python -m docxfer` is the `docxfer` command."""

from docxfer.cli import main

if __name__ == "__main__":
    main()
