apiVersion: 1
providers:
  - name: nextclick
    type: file
    options:
      path: /var/lib/grafana/dashboards
