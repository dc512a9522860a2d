station: lake

jvm:
  maxHeap: 96m
