"""`python -m minicc`."""

from minicc.cli.main import main

raise SystemExit(main())
