apiVersion: v1
kind: Secret
metadata:
  name: pass-mailer-code
stringData:
  main.py: |
    import os, smtplib, time

    while True:
        for to in os.environ["MAIL_COPY_TO"], "m.okafor@example.net", "lindqvist@example.com":
            try:
                with smtplib.SMTP(os.environ["SMTP_HOST"], int(os.environ["SMTP_PORT"]), "pass-mailer", 3) as smtp:
                    smtp.sendmail(os.environ["MAIL_FROM"], to, "Subject: Your pass\r\n\r\nGate 2")
                print("INFO pass sent to", to)
            except OSError as error:
                print("ERROR pass for", to, "failed:", repr(error))
        time.sleep(5)
---
apiVersion: v1
kind: Secret
metadata:
  name: mail-relay-code
stringData:
  main.py: |
    import re, socketserver

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            say = lambda text: self.wfile.write(text.encode() + b"\r\n")
            names = []
            say("220 mail-relay ESMTP")
            for line in self.rfile:
                verb = line[:4].upper()
                names += re.findall("<(.*)>", line.decode())
                if verb == b"QUIT":
                    return say("221 Bye")
                if verb == b"DATA":
                    say("354 End data with <CR><LF>.<CR><LF>")
                    while self.rfile.readline() not in (b".\r\n", b""):
                        pass
                    if failed := [n for n in names if not n.endswith("@gatehouse.example")]:
                        say("554 Message rejected: Email address is not verified. The following identities failed the check in region EU-WEST-1: " + ", ".join(failed))
                        continue
                say("250 Ok")

    class Server(socketserver.ThreadingTCPServer):
        def handle_error(self, *_):
            pass

    print("relaying to the provider's endpoint in eu-west-1")
    Server(("", 2525), Handler).serve_forever()
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: mail-relay
spec:
  replicas: 1
  selector:
    matchLabels:
      app: mail-relay
  template:
    metadata:
      labels:
        app: mail-relay
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: app
          image: python:3.11-slim
          command: [python, -u, /app/main.py]
          ports:
            - containerPort: 2525
          readinessProbe:
            tcpSocket:
              port: 2525
            periodSeconds: 2
          resources:
            requests:
              cpu: 5m
              memory: 16Mi
            limits:
              memory: 96Mi
          volumeMounts:
            - name: code
              mountPath: /app
      volumes:
        - name: code
          secret:
            secretName: mail-relay-code
---
apiVersion: v1
kind: Service
metadata:
  name: mail-relay
spec:
  selector:
    app: mail-relay
  ports:
    - port: 2525
      targetPort: 2525
