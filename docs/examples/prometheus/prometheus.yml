# Scrapes topk serve. Make the key with:
#   topk keys create prometheus --scope read --data topk-data > topk.key
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yml]

scrape_configs:
  - job_name: topk
    authorization:
      credentials_file: topk.key
    static_configs:
      - targets: ["127.0.0.1:8080"]
