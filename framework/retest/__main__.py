from retest.app.cli import main

raise SystemExit(main())
