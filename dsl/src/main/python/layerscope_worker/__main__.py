from . import fork_server

fork_server.main()
