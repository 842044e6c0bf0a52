// Package query has the part of a command line that says which cluster and which objects are meant,
// as kubectl spells it, and its completion in a shell.
package query

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/restamp/restamp/internal/cli/cluster"
	"github.com/restamp/restamp/internal/kubeconfig"
)

// requestTimeout outlasts the API server's longest wait for a webhook.
const requestTimeout = 40 * time.Second

// Flags are those that the commands share with kubectl.
type Flags struct {
	program       Program
	kubeconfig    kubeconfig.Flags
	namespace     string
	allNamespaces bool
	selector      string
	all           bool
	manifests     manifests
}

// NewFlags declares nothing yet.
func NewFlags(program Program) *Flags { return &Flags{program: program} }

// AddTo declares -n and the connection flags.
func (f *Flags) AddTo(cmd *cobra.Command) {
	connection := newGroup(connecting)
	f.kubeconfig.AddTo(connection)
	addGroup(cmd, connection)

	flags := newGroup(selecting)
	flags.StringVarP(&f.namespace, "namespace", "n", "", "the `name` of the namespace to look at")
	addGroup(cmd, flags)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("namespace", f.completeNamespaces))
}

// AddAllNamespacesTo declares -A.
func (f *Flags) AddAllNamespacesTo(cmd *cobra.Command) {
	flags := newGroup(selecting)
	flags.BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "look at every namespace")
	addGroup(cmd, flags)
}

// AllNamespaces reports whether -A was given.
func (f *Flags) AllNamespaces() bool { return f.allNamespaces }

// GivenNamespace is that of -n. It is empty without that flag, and under -A.
func (f *Flags) GivenNamespace() string {
	if f.allNamespaces {
		return metav1.NamespaceAll
	}
	return f.namespace
}

// Connect connects as kubectl would.
func (f *Flags) Connect(ctx context.Context) (*cluster.Reader, error) {
	return f.connect(ctx, cluster.Connect)
}

// ConnectReadOnly is Connect for a command that must send no write, not even as a dry run.
func (f *Flags) ConnectReadOnly(ctx context.Context) (*cluster.Reader, error) {
	return f.connect(ctx, cluster.ConnectReadOnly)
}

type connector func(context.Context, *rest.Config, string, cluster.ArgsParser) (*cluster.Reader, error)

func (f *Flags) connect(ctx context.Context, newReader connector) (*cluster.Reader, error) {
	config, contextNamespace, err := f.kubeconfig.Load("kubectl-restamp/" + f.program.Version)
	if err != nil {
		return nil, err
	}
	config.Timeout = cmp.Or(config.Timeout, requestTimeout)
	home := cmp.Or(f.namespace, contextNamespace)
	if len(validation.IsDNS1123Label(home)) > 0 {
		return nil, fmt.Errorf("%q is not the name of a namespace", home)
	}
	reader, err := newReader(ctx, config, home, f.program.ParseArgs)
	if err != nil {
		return nil, err
	}
	if f.GivenNamespace() != "" {
		// A list in a namespace that does not exist succeeds, so a typo would pass for "nothing to report".
		if _, err := reader.Meta(ctx, cluster.NamespaceTarget(home)); apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	return reader, nil
}
