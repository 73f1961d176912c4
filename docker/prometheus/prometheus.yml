global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: nextclick
    static_configs:
      - targets: ["monitor:9464"]
