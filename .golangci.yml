version: "2"
run:
  build-tags: [e2e, mutants]
linters:
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocritic, misspell, modernize, nolintlint, revive, unconvert, unparam, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
  settings:
    depguard:
      rules:
        # The pure packages do no I/O, and import only each other.
        pure:
          files: ["**/internal/jobspec/**", "**/internal/framework/**", "**/internal/podspec/**", "**/internal/podstatus/**", "**/internal/diagnosis/**", "**/internal/timing/**", "**/internal/engine/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/trainyard/trainyard/internal/jobspec
            - github.com/trainyard/trainyard/internal/framework
            - github.com/trainyard/trainyard/internal/podspec
            - github.com/trainyard/trainyard/internal/podstatus
            - github.com/trainyard/trainyard/internal/diagnosis
            - github.com/trainyard/trainyard/internal/timing
            - github.com/trainyard/trainyard/internal/engine
          deny:
            - pkg: github.com/trainyard/trainyard/internal
            - pkg: k8s.io/client-go
            - pkg: sigs.k8s.io/controller-runtime
            - pkg: github.com/aws
            - pkg: os
            - pkg: net/http
            - pkg: github.com/trainyard/trainyard/api/sagemaker
        # API plumbing has no domain imports.
        plumbing:
          files: ["**/internal/kube/**", "**/internal/awsapi/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/trainyard/trainyard/internal/kube
            - github.com/trainyard/trainyard/internal/timing
          deny:
            - pkg: github.com/trainyard/trainyard/internal
        # Adapters do not know where a job runs, and do I/O only through adapter.Cluster.
        adapters:
          files: ["**/internal/adapter/**", "!$test"]
          deny:
            - pkg: github.com/trainyard/trainyard/internal/backend
            - pkg: github.com/trainyard/trainyard/internal/controller
            - pkg: github.com/trainyard/trainyard/internal/awsapi
            - pkg: github.com/trainyard/trainyard/internal/sagemakerjob
            - pkg: github.com/trainyard/trainyard/api/sagemaker
            - pkg: k8s.io/client-go
            - pkg: sigs.k8s.io/controller-runtime
        # Backends do not know which API a job came from.
        backends:
          files: ["**/internal/backend/**", "!$test"]
          deny:
            - pkg: github.com/trainyard/trainyard/internal/adapter
            - pkg: github.com/trainyard/trainyard/internal/controller
            - pkg: github.com/trainyard/trainyard/api/kubeflow
            - pkg: github.com/trainyard/trainyard/api/trainer
        # No backend imports another, and the job controller does not choose among them.
        implementations:
          files: ["**/internal/backend/**", "**/internal/controller/job/**", "!$test"]
          deny:
            - pkg: github.com/trainyard/trainyard/internal/backend/kubernetes$
            - pkg: github.com/trainyard/trainyard/internal/backend/sagemaker
            - pkg: github.com/trainyard/trainyard/internal/backend/local
        # Clients do not import a controller. Only the command that runs one imports the operator.
        clients:
          files: ["**/internal/cli/**", "**/internal/planner/**", "**/internal/jobclient/**", "**/internal/logs/**", "**/internal/web/**", "**/internal/manifest/**", "**/internal/sagemakerjob/**", "**/internal/terminal/**", "!**/internal/cli/controller.go", "!$test"]
          deny:
            - pkg: github.com/trainyard/trainyard/internal/controller
            - pkg: github.com/trainyard/trainyard/internal/operator
    staticcheck:
      # The defaults, except QF1008: decision.Actions.Create says more than decision.Create.
      checks: [all, -ST1000, -ST1003, -ST1016, -ST1020, -ST1021, -ST1022, -QF1008]
    misspell:
      mode: restricted
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/trainyard/trainyard]
