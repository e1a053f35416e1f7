sources:
  - name: sales
    schema: "sales@{{ env_var('ICEFORK_REF') }}"
    tables:
      - name: orders
