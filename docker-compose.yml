# The Neo4j that kgstore runs locally, for those who prefer a container. See docs/neo4j.md.
services:
  neo4j:
    image: neo4j:5.26.30-community
    # The image cannot take a password with a slash, and would print it in its log.
    entrypoint:
      - sh
      - -c
      - |
        case "$${NEO4J_AUTH#neo4j/}" in
          */*) echo "NEO4J_PASSWORD must not hold a slash. Choose another." >&2; exit 1 ;;
        esac
        exec tini -g -- /startup/docker-entrypoint.sh neo4j
    ports:
      - "127.0.0.1:7474:7474"
      - "127.0.0.1:7687:7687"
    environment:
      NEO4J_AUTH: "neo4j/${NEO4J_PASSWORD:?Set NEO4J_PASSWORD to 8 characters or more, with no slash}"
      NEO4J_server_memory_heap_max__size: 1400m
      NEO4J_server_memory_pagecache_size: 384m
      NEO4J_dbms_security_allow__csv__import__from__file__urls: "false"
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
      NEO4J_dbms_security_http__static__content__security__policy__header: >-
        default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline';
        connect-src 'self' ws://127.0.0.1:7687 ws://localhost:7687; frame-ancestors 'none'
    volumes:
      - neo4j-data:/data
    healthcheck:
      test: ["CMD", "wget", "--quiet", "--output-document=/dev/null", "http://127.0.0.1:7474"]
      interval: 5s
      timeout: 5s
      retries: 12
      start_period: 60s

volumes:
  neo4j-data:
