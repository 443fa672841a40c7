base: lua51
globals:
  assert:
    args:
      - type: any
      - type: any
        required: false
  error:
    args:
      - type: any
      - type: number
        required: false
  vim:
    any: true
