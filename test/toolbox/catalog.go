package toolbox

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strings"
)

// A Tool is the file name of a program.
type Tool string

// The tools that a [Box] can get. To add one, name it here and in [catalog].
const (
	Etcd              Tool = "etcd"
	Kwok              Tool = "kwok"
	CertManager       Tool = "cert-manager"
	ArgoRollouts      Tool = "argo-rollouts"
	Flux              Tool = "flux"
	APIServer         Tool = "kube-apiserver"
	ControllerManager Tool = "kube-controller-manager"
	Scheduler         Tool = "kube-scheduler"
	Kubectl           Tool = "kubectl"
	Helm              Tool = "helm"
	GolangciLint      Tool = "golangci-lint"
	Promtool          Tool = "promtool"

	// kubelet is only for the disk of a [GuestSystem].
	kubelet Tool = "kubelet"
)

// The environment variables that a [Box] reads.
const (
	// FolderEnv names a folder of prebuilt tools, which are used as they are.
	FolderEnv = "RESTAMP_TOOLS"
	// KubernetesVersionEnv overrides the version of the control plane and kubectl.
	KubernetesVersionEnv = "RESTAMP_KUBERNETES_VERSION"
	// HelmVersionEnv overrides the version of Helm.
	HelmVersionEnv = "RESTAMP_HELM_VERSION"
)

const (
	kubernetesVersion   = "1.34.3"
	helmVersion         = "4.2.0"
	golangciLintVersion = "2.12.2"
)

// catalog says where each tool comes from.
func catalog() (map[Tool]origin, error) {
	k8s, err := version(KubernetesVersionEnv, kubernetesVersion)
	if err != nil {
		return nil, err
	}
	helm, err := version(HelmVersionEnv, helmVersion)
	if err != nil {
		return nil, err
	}
	kubernetes := kubernetesRelease("kubernetes", k8s, []string{"kubernetes-server", "kubernetes-client"},
		APIServer, ControllerManager, Scheduler, Kubectl)
	return map[Tool]origin{
		Etcd:              goTool{Etcd, "go.etcd.io/etcd/server/v3"},
		Kwok:              goTool{Kwok, "sigs.k8s.io/kwok/cmd/kwok"},
		CertManager:       goTool{CertManager, "github.com/restamp/restamp/test/tools/cert-manager"},
		ArgoRollouts:      goTool{ArgoRollouts, "github.com/argoproj/argo-rollouts/cmd/rollouts-controller"},
		Flux:              goTool{Flux, "github.com/restamp/restamp/test/tools/flux"},
		APIServer:         kubernetes,
		ControllerManager: kubernetes,
		Scheduler:         kubernetes,
		Kubectl:           kubernetes,
		kubelet:           kubernetesRelease("kubelet", k8s, []string{"kubernetes-node"}, kubelet),
		Helm:              helmRelease(helm),
		GolangciLint:      golangciLintRelease(golangciLintVersion),
		Promtool:          promtool{},
	}, nil
}

func version(env, pinned string) (string, error) {
	v := strings.TrimPrefix(cmp.Or(strings.TrimSpace(os.Getenv(env)), pinned), "v")
	if !regexp.MustCompile(`^\d+\.\d+\.\d+$`).MatchString(v) {
		return "", fmt.Errorf("%s=%q: want a full version, such as %s", env, os.Getenv(env), pinned)
	}
	return v, nil
}

func kubernetesRelease(name, version string, conda []string, tools ...Tool) prebuilt {
	release := prebuilt{name: name, version: version, conda: conda}
	for _, tool := range tools {
		url := fmt.Sprintf("https://dl.k8s.io/release/v%s/bin/linux/%s/%s", version, runtime.GOARCH, tool)
		release.downloads = append(release.downloads, download{tool: tool, url: url, checksums: url + ".sha256"})
	}
	return release
}

func helmRelease(version string) prebuilt {
	url := fmt.Sprintf("https://get.helm.sh/helm-v%s-linux-%s.tar.gz", version, runtime.GOARCH)
	return prebuilt{
		name: "helm", version: version, conda: []string{"kubernetes-helm"},
		downloads: []download{{tool: Helm, url: url, checksums: url + ".sha256sum"}},
	}
}

func golangciLintRelease(version string) prebuilt {
	base := fmt.Sprintf("https://github.com/golangci/golangci-lint/releases/download/v%[1]s/golangci-lint-%[1]s-", version)
	return prebuilt{
		name: "golangci-lint", version: version, conda: []string{"golangci-lint"},
		downloads: []download{{tool: GolangciLint, url: base + "linux-" + runtime.GOARCH + ".tar.gz", checksums: base + "checksums.txt"}},
	}
}
