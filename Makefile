KUBERNETES_VERSION := $(shell awk '$$1 == "k8s.io/kubernetes" {print $$2}' tools/go.mod)
CONTROL_PLANE := $(CURDIR)/bin/control-plane-$(KUBERNETES_VERSION)
export KUBEBUILDER_ASSETS ?= $(CONTROL_PLANE)

# CLUSTER_EXEC, if set, is a command that wraps the end-to-end tests to give them a cluster.
E2E := go test -count=1 -timeout=30m -tags=e2e $(if $(CLUSTER_EXEC),-exec '$(CLUSTER_EXEC)') ./test/e2e
FRAMEWORKS ?= $(CURDIR)/bin/frameworks

.PHONY: build test test-e2e test-frameworks bench lint generate

build:
	go build -o bin/trainyard ./cmd/trainyard

test: | $(KUBEBUILDER_ASSETS)
	go test -count=1 -timeout=20m ./...

test-e2e:
	$(E2E) -run '^TestCluster'

test-frameworks: | $(FRAMEWORKS)
	TRAINYARD_FRAMEWORKS=$(FRAMEWORKS) $(E2E) -v -run '^TestFrameworks'

bench: build | $(KUBEBUILDER_ASSETS)
	go run ./test/bench $(BENCH_FLAGS)

lint:
	go vet -tags=e2e ./...
	golangci-lint run
	cd tools && go vet ./... && golangci-lint run

generate:
	go -C tools build -o ../bin/ sigs.k8s.io/controller-tools/cmd/controller-gen ./finishcrds
	bin/controller-gen object crd:generateEmbeddedObjectMeta=true paths=./api/... output:crd:dir=api/crds
	bin/finishcrds api/crds/*.yaml

# Without a version, the API server reports v0.0.0 and clients such as Helm refuse it.
$(CONTROL_PLANE):
	@echo "Building etcd and Kubernetes $(KUBERNETES_VERSION) for the tests. The first build takes several minutes."
	go -C tools build -o $@.partial/ -ldflags '-X k8s.io/component-base/version.gitVersion=$(KUBERNETES_VERSION)' \
		./etcd k8s.io/kubernetes/cmd/kube-apiserver k8s.io/kubernetes/cmd/kube-controller-manager
	mv $@.partial $@

$(FRAMEWORKS):
	micromamba create -qy -p $@ -c conda-forge python=3.12 pytorch-cpu tensorflow-cpu jax py-xgboost-cpu openmpi mpi4py openssh
