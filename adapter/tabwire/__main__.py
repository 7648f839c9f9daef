from tabwire.cli.main import main

raise SystemExit(main())
