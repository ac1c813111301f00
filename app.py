"""Run Caraway from a checkout: `python app.py` is `caraway`."""

from dashboard.cli.main import main

if __name__ == "__main__":
    main()
