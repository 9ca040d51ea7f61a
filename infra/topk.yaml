# Read by `cdk deploy` and by `topk serve --config`. Every key is optional, and the values here are the
# defaults. docs/reference/settings.md describes the boards, and docs/how-to/deploy.md the aws section.

name: topk # The stack's name. Two stacks in one account need two names.
lanes: 4
cors_origins: []

boards:
  default:
    windows: [1m, 15m, 1h, 24h, 7d, all]
    max_age: 7d
    public: false

aws:
  shards: 1 # Each takes 1 MiB/s. Or on-demand.
  on_destroy: retain # Or delete, to remove the table and the archive with the stack.
  throttle: {rate: 2000, burst: 1000}
  # adopt: {table: NAME, bucket: NAME} # Use a retained or restored table and archive.
  # aggregators: 2 # Each takes a slice of the lanes. topk cost suggests a number.
  # memory_mb: {max: 512} # For a new account that allows no more.
  # zones: [us-east-1a, us-east-1b]
  # alarms:
  #   email: ops@example.com
  # domain:
  #   name: topk.example.com
  #   certificate_arn: arn:aws:acm:us-east-1:123456789012:certificate/0123abcd
  #   hosted_zone_id: Z0123456789ABCDEFGHIJ
  # archive:
  #   keep: 400d
