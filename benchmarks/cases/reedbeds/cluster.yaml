apiVersion: v1
kind: Secret
metadata:
  name: pg-client
stringData:
  psql: |
    #!/usr/bin/python3
    import re, sys

    sql = sys.argv[-1].removeprefix("--command=")
    rest = re.sub(r"(\$\w*\$).*?\1|'(?:[^']|'')*'", "BODY", sql, flags=re.S)
    if "$" in rest:
        number, line = next((n, text) for n, text in enumerate(sql.splitlines(), 1) if "$" in text)
        head = f"LINE {number}: "
        sys.exit(f'ERROR:  syntax error at or near "$"\n{head}{line}\n{" " * (len(head) + line.index("$"))}^')
    for statement in filter(str.strip, rest.split(";")):
        word = statement.split()[0].upper()
        if word not in ("DO", "GRANT", "CREATE", "SELECT") or word == "DO" and "BODY" not in statement:
            sys.exit(f'ERROR:  syntax error at or near "{word}"')
        print(word)
