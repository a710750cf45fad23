# For --web.config.file. Relative paths start at this file's directory.
tls_server_config:
  cert_file: server.crt
  key_file: server.key
  min_version: TLS12

  # Leave these three out to do without client certificates.
  client_auth_type: RequireAndVerifyClientCert
  client_ca_file: ca.crt
  client_allowed_sans:
    - prometheus.example.org

http_server_config:
  headers:
    Strict-Transport-Security: max-age=31536000

# Make your own hash with `htpasswd -nB prometheus`. This one is of "change me".
basic_auth_users:
  prometheus: $2b$10$f0Sv/NGGAyR4um3lYTJlduCU3d9eiQyrwBwlhCjXXFzjxms4ZAEB2
