from hsic.cli import main

raise SystemExit(main())
