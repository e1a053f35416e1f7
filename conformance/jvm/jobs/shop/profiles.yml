# One Trino catalog, on main, serves every run: the suffix of a schema names the run's branch.
shop:
  target: run
  outputs:
    run:
      type: trino
      host: 127.0.0.1
      port: "{{ env_var('TRINO_PORT') | int }}"
      user: test
      database: "{{ env_var('TRINO_CATALOG') }}"
      schema: "marts@{{ env_var('ICEFORK_REF') }}"
      threads: 1
