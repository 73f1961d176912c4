# One run on Apache Kafka, with Prometheus and Grafana. See docs/kafka.md.
#
#   RUN      names the topics and the folder under /data; a new log or new models need a new name
#   LOGS     a folder of yours, mounted at /logs
#   LOG      a path under /logs; by default a synthetic shop
#   OPTIONS  for reading and splitting the log, such as --test-days 2
#   MODELS   with spaces between them
#   SPEED    such as 60x, or max
#   DOMAIN   a name under which a proxy of yours serves the dashboard
#
# To shadow a JSON topic instead: docker compose up --build shop shadow grafana. See docs/shadow.md.
#
#   TOPIC           the topic; `shop` fills it with the log's test period, so leave that out for a topic of yours
#   SHADOW_KAFKA    its broker; by default this file's
#   SHADOW_OPTIONS  such as --item-col sku --keep 7d
name: nextclick

x-role: &role
  build:
    context: ..
    dockerfile: docker/Dockerfile
  init: true
  restart: on-failure:10
  environment:
    RUN: ${RUN:-shop}
    LOG: ${LOG:-shop.parquet}
    OPTIONS: ${OPTIONS:-}
    MODELS: ${MODELS:-stan gru4rec}
    SPEED: ${SPEED:-60x}
    DOMAIN: ${DOMAIN:-monitor}
    KAFKA: kafka:9092
    TOPIC: ${TOPIC:-clicks}
    SHADOW_KAFKA: ${SHADOW_KAFKA:-kafka:9092}
    SHADOW_OPTIONS: ${SHADOW_OPTIONS:-}
    MONITOR_HOST: 0.0.0.0
    MONITOR_PORT: "9464"
  volumes:
    - data:/data
    - ${LOGS:-.}:/logs:ro
  depends_on:
    kafka: {condition: service_healthy}
    train: {condition: service_completed_successfully}

x-checks: &checks
  interval: 5s
  timeout: 10s
  retries: 12
  start_period: 60s

services:
  kafka:
    image: apache/kafka:4.4.0
    restart: on-failure:10
    environment:
      CLUSTER_ID: bmV4dGNsaWNrLWRvY2tlcg
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093,HOST://:9094
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092,HOST://127.0.0.1:9094
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,HOST:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: PLAINTEXT
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_LOG_RETENTION_MS: -1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes:
      - kafka:/var/lib/kafka/data
    ports:
      - 127.0.0.1:9094:9094
    healthcheck:
      <<: *checks
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "localhost:9092"]
      interval: 15s

  train:
    <<: *role
    restart: "no"
    depends_on: {}
    command:
      - sh
      - -euc
      - |
        if [ "$$LOG" = shop.parquet ] && [ ! -f shop.parquet ]; then
          python -c "from nextclick.simulator.events.synthetic import synthetic_shop
        synthetic_shop().to_frame().write_parquet('shop.parquet')"
        fi
        for model in $$MODELS; do
          bundle="$$RUN/bundles/$$model"
          [ -d "$$bundle" ] || nextclick train "$$LOG" $$OPTIONS --model "$$model" --out "$$bundle"
        done

  producer:
    <<: *role
    command: [sh, -euc, 'exec nextclick produce "$$LOG" $$OPTIONS --kafka $$KAFKA --run $$RUN --speed $$SPEED']

  worker-0:
    <<: *role
    command: [sh, -euc, "exec nextclick worker $$RUN/bundles/* --kafka $$KAFKA --run $$RUN --shard 0 --workers 2 --threads 2"]
    healthcheck:
      <<: *checks
      test:
        - CMD
        - python
        - -c
        - &shard-is-up |
          import sys, urllib.request
          metrics = urllib.request.urlopen("http://monitor:9464/metrics").read().decode()
          sys.exit(f'nextclick_shard_up{{shard="{sys.argv[1]}"}} 1' not in metrics)
        - "0"

  worker-1:
    <<: *role
    command: [sh, -euc, "exec nextclick worker $$RUN/bundles/* --kafka $$KAFKA --run $$RUN --shard 1 --workers 2 --threads 2"]
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, *shard-is-up, "1"]

  monitor:
    <<: *role
    command:
      - sh
      - -euc
      - >-
        exec nextclick monitor --kafka $$KAFKA --run $$RUN --out $$RUN/results
        --host $$MONITOR_HOST --port $$MONITOR_PORT --allow-host $$DOMAIN --linger 30d
    ports:
      - 127.0.0.1:9464:9464
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://monitor:9464/metrics')"]

  shop:
    <<: *role
    profiles: [shadow]
    restart: "no"  # started again, it would send the same clicks again
    command:
      - sh
      - -euc
      - >-
        exec nextclick produce "$$LOG" $${OPTIONS:---test-days 1} --kafka $$KAFKA
        --format json --topic $$TOPIC --partitions 6 --speed $$SPEED

  shadow:
    <<: *role
    profiles: [shadow]
    restart: unless-stopped
    stop_grace_period: 30s  # for the last snapshots
    command:
      - sh
      - -euc
      - >-
        exec nextclick shadow $$RUN/bundles/* --kafka $$SHADOW_KAFKA --topic $$TOPIC --state $$RUN/state --workers 2
        --host $$MONITOR_HOST --port $$MONITOR_PORT --allow-host $$DOMAIN $$SHADOW_OPTIONS
    networks:
      default:
        aliases: [monitor]  # it takes the monitor's place, for Prometheus too
    ports:
      - 127.0.0.1:9464:9464
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://monitor:9464/metrics')"]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: on-failure:10
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    ports:
      - 127.0.0.1:9090:9090
    healthcheck:
      <<: *checks
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:9090/-/ready"]

  grafana:
    image: grafana/grafana:12.1.0
    restart: on-failure:10
    environment:
      # Anyone on this machine may look, and there is no admin account with a known password.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /var/lib/grafana/dashboards/nextclick.json
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/var/lib/grafana/dashboards:ro
    ports:
      - 127.0.0.1:3000:3000
    depends_on:
      prometheus: {condition: service_healthy}
    healthcheck:
      <<: *checks
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:3000/api/health"]

volumes:
  data:
  kafka:
  prometheus:
