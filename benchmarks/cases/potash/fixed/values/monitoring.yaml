config:
  modules:
    price_quote:
      prober: http
      timeout: 5s
      http:
        preferred_ip_protocol: ip4
        method: POST
        headers:
          Content-Type: application/json
          X-Caller: uptime-probe
        body: '{"grade":"granular","tonnes":1}'
