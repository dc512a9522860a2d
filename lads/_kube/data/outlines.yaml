# The field names of the kinds that deploy everything else, so that a typo in one is found with no schema at hand.
# A map lists every field at its level, and a list is written as its item. Nothing is known below a bare name.
helm.toolkit.fluxcd.io/v2:
  HelmRelease:
    {interval, timeout, suspend, releaseName, targetNamespace, storageNamespace, serviceAccountName, maxHistory,
     persistentClient, postRenderStrategy, values, healthCheckExprs, waitStrategy: &named {name},
     chartRef: &reference {apiVersion, kind, name, namespace},
     chart: {metadata: &labelled {labels, annotations},
             spec: {chart, version, sourceRef: *reference, interval, reconcileStrategy, valuesFiles,
                    ignoreMissingValuesFiles, verify: {provider, secretRef: *named}}},
     valuesFrom: {kind, name, valuesKey, targetPath, optional, literal},
     dependsOn: &dependency {name, namespace, readyExpr},
     kubeConfig: &kubeconfig {secretRef: {name, key}, configMapRef: *named},
     commonMetadata: *labelled,
     driftDetection: {mode, ignore: {paths, target: &target {group, version, kind, name, namespace, labelSelector,
                                                             annotationSelector}}},
     postRenderers: {kustomize: {patches: &patch {patch, target: *target}, images: &image {name, newName, newTag, digest}}},
     install: {timeout, crds, skipCRDs, createNamespace, replace, serverSideApply, disableHooks, disableWait,
               disableWaitForJobs, disableTakeOwnership, disableSchemaValidation, disableOpenAPIValidation,
               strategy: &retrying {name, retryInterval}, remediation: {retries, remediateLastFailure, ignoreTestFailures}},
     upgrade: {timeout, crds, force, cleanupOnFail, preserveValues, serverSideApply, chartNameChangeStrategy, disableHooks,
               disableWait, disableWaitForJobs, disableTakeOwnership, disableSchemaValidation, disableOpenAPIValidation,
               strategy: *retrying, remediation: {retries, strategy, remediateLastFailure, ignoreTestFailures}},
     rollback: {timeout, force, recreate, cleanupOnFail, serverSideApply, disableHooks, disableWait, disableWaitForJobs},
     uninstall: {timeout, keepHistory, deletionPropagation, disableHooks, disableWait},
     test: {enable, timeout, ignoreFailures, filters: {name, exclude}}}
kustomize.toolkit.fluxcd.io/v1:
  Kustomization:
    {interval, retryInterval, timeout, suspend, path, prune, wait, force, deletionPolicy, targetNamespace, namePrefix,
     nameSuffix, serviceAccountName, components, ignoreMissingComponents, ignore, buildMetadata, healthCheckExprs,
     sourceRef: *reference, healthChecks: *reference, dependsOn: *dependency, kubeConfig: *kubeconfig,
     commonMetadata: *labelled, patches: *patch, images: *image,
     decryption: {provider, secretRef: *named, serviceAccountName},
     postBuild: {substitute, substituteStrategy, substituteFrom: {kind, name, optional}}}
source.toolkit.fluxcd.io/v1:
  GitRepository:
    {url, interval, timeout, suspend, provider, serviceAccountName, ignore, include, sparseCheckout, recurseSubmodules,
     verify, secretRef: *named, proxySecretRef: *named, ref: {branch, tag, semver, name, commit}}
  OCIRepository:
    {url, interval, timeout, suspend, provider, serviceAccountName, ignore, insecure, verify, secretRef: *named,
     proxySecretRef: *named, certSecretRef: *named, ref: {tag, semver, semverFilter, digest},
     layerSelector: {mediaType, operation}}
  HelmRepository:
    {url, type, interval, timeout, suspend, provider, insecure, passCredentials, accessFrom, secretRef: *named,
     certSecretRef: *named}
argoproj.io/v1alpha1:
  Application: &application
    {project, revisionHistoryLimit, info, sourceHydrator,
     destination: &destination {server, name, namespace},
     source: &source
       {repoURL, targetRevision, tagPrefix, path, chart, ref, name,
        directory: {recurse, include, exclude, jsonnet},
        plugin: {name, env, parameters},
        helm: {releaseName, namespace, version, kubeVersion, apiVersions, values, valuesObject, valueFiles,
               ignoreMissingValueFiles, passCredentials, skipCrds, skipTests, skipSchemaValidation,
               parameters: {name, value, forceString}, fileParameters: {name, path}},
        kustomize: {namespace, namePrefix, nameSuffix, images, replicas, patches, components, ignoreMissingComponents,
                    version, kubeVersion, apiVersions, commonLabels, forceCommonLabels, labelWithoutSelector,
                    labelIncludeTemplates, commonAnnotations, forceCommonAnnotations, commonAnnotationsEnvsubst}},
     sources: *source,
     syncPolicy: {syncOptions, automated: {enabled, prune, selfHeal, allowEmpty}, managedNamespaceMetadata: *labelled,
                  retry: {limit, refresh, backoff: {duration, factor, maxDuration}}},
     ignoreDifferences: {group, kind, name, namespace, jsonPointers, jqPathExpressions, managedFieldsManagers}}
  ApplicationSet:
    {goTemplate, goTemplateOptions, templatePatch, applyNestedSelectors, preservedFields, ignoreApplicationDifferences,
     strategy, syncPolicy: {applicationsSync, preserveResourcesOnDeletion},
     template: {metadata: {name, namespace, labels, annotations, finalizers}, spec: *application},
     generators: {selector, plugin, pullRequest, scmProvider, clusterDecisionResource,
                  list: {elements, elementsYaml, template}, clusters: {selector, values, flatList, template},
                  matrix: {generators, template}, merge: {generators, mergeKeys, template},
                  git: {repoURL, revision, directories, files, values, pathParamPrefix, requeueAfterSeconds, template}}}
  AppProject:
    {description, sourceRepos, sourceNamespaces, sourceIntegrity, signatureKeys, roles, syncWindows, orphanedResources,
     destinations: *destination, destinationServiceAccounts, permitOnlyProjectScopedClusters, clusterResourceWhitelist,
     clusterResourceBlacklist, namespaceResourceWhitelist, namespaceResourceBlacklist}
