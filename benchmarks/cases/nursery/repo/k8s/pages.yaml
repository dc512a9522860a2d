kind: ConfigMap
apiVersion: v1
metadata:
  name: plants-pages
data:
  index.html: |
    <h1>In stock this week</h1>
    <ul><li>Hellebore, 2 L</li><li>Witch hazel, 5 L</li></ul>
