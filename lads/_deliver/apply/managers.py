"""Objects that something else keeps in line with a source. A change made behind its back would be undone, or lost."""

from lads._kube.pods import owner
from lads._values.objects import Resource


def source_of(live: Resource) -> str | None:
    """Who manages the object, and where it should be changed; None if nothing does."""
    labels, annotations = live.labels, live.map("metadata", "annotations")
    writers = {str(entry.get("manager")) for _, entry in live.items("metadata", "managedFields")}
    application = str(annotations.get("argocd.argoproj.io/tracking-id", "")).partition(":")[0]
    application = application or labels.get("argocd.argoproj.io/instance", "")
    # Argo CD's older mark is a label that many charts set too, so it takes Argo CD's own signature as well.
    if application or any(writer.startswith("argocd") for writer in writers):
        name = application or labels.get("app.kubernetes.io/instance") or "that deploys it"
        return f"Argo CD manages {live.ref}. Change it in the repository of the Application {name}"
    for group, kind in (("helm.toolkit.fluxcd.io", "HelmRelease"), ("kustomize.toolkit.fluxcd.io", "Kustomization")):
        if name := labels.get(f"{group}/name"):
            place = "/".join(filter(None, (labels.get(f"{group}/namespace"), name)))
            return f"Flux manages {live.ref}. Change it in the source of the {kind} {place}"
    release = annotations.get("meta.helm.sh/release-name")
    if release or labels.get("app.kubernetes.io/managed-by") == "Helm":
        name = release or labels.get("app.kubernetes.io/instance") or "that installed it"
        return f"Helm manages {live.ref}. Change it in the chart or values of the release {name}"
    if parent := owner(live):
        return f"{parent} controls {live.ref}. Change it there"
    return None
