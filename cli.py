"""`python cli.py …` is `absa-bridge …`."""

from absa_bridge.commands.app import main

if __name__ == "__main__":
    main()
