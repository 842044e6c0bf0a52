// Package kubeconfig finds the cluster as kubectl does, with kubectl's flags.
package kubeconfig

import (
	"errors"
	"fmt"

	"github.com/spf13/pflag"
	"k8s.io/client-go/metadata"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // Kubeconfigs may name this provider.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Flags say which cluster to reach, and as whom.
type Flags struct {
	path      string
	overrides clientcmd.ConfigOverrides
}

// AddTo declares the flags, all but --namespace, whose meaning depends on the command.
func (f *Flags) AddTo(flags *pflag.FlagSet) {
	flags.StringVar(&f.path, clientcmd.RecommendedConfigPathFlag, "",
		"the kubeconfig `file` (default: $KUBECONFIG, ~/.kube/config, then the pod's account)")
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ContextOverrideFlags.Namespace.LongName = ""
	clientcmd.BindOverrideFlags(&f.overrides, flags, names)
}

// Load returns the client's config, and the namespace of its context or pod.
func (f *Flags) Load(userAgent string) (config *rest.Config, namespace string, err error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.WarnIfAllMissing = f.path, false
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &f.overrides)
	if config, err = loader.ClientConfig(); clientcmd.IsEmptyConfig(err) {
		err = errors.New("it is missing or names no cluster")
	}
	if err == nil {
		namespace, _, err = loader.Namespace()
	}
	if err != nil {
		return nil, "", fmt.Errorf("kubeconfig: %w", err)
	}
	if as := f.overrides.AuthInfo; as.Impersonate != "" {
		// clientcmd leaves these out when it falls back to the pod's account.
		config.Impersonate.UserName = as.Impersonate
		config.Impersonate.UID = as.ImpersonateUID
		config.Impersonate.Groups = as.ImpersonateGroups
	}
	// restamp bounds its requests in flight, and the server's priority and fairness does the rest.
	config.QPS = -1
	config.UserAgent = userAgent
	config.WarningHandler = rest.NoWarnings{}
	return config, namespace, nil
}

// MetadataClient has a user agent of its own, since an audit log does not show that a request asked for metadata only.
func MetadataClient(config *rest.Config) (metadata.Interface, error) {
	config = rest.CopyConfig(config)
	config.UserAgent += " (metadata)"
	return metadata.NewForConfig(config)
}
