package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/kubeconfig"
)

// queryTimeout outlasts the API server's longest wait for a webhook.
const queryTimeout = 40 * time.Second

type outputFormat string

const (
	textOutput outputFormat = "text"
	wideOutput outputFormat = "wide"
	jsonOutput outputFormat = "json"
)

func (f *outputFormat) Type() string   { return "format" }
func (f *outputFormat) String() string { return string(*f) }

func (f *outputFormat) Set(text string) error {
	*f = outputFormat(strings.ToLower(text))
	if *f != textOutput && *f != wideOutput && *f != jsonOutput {
		return fmt.Errorf("write %s, %s or %s", textOutput, wideOutput, jsonOutput)
	}
	return nil
}

// A query is the flags that the commands for people share with kubectl.
type query struct {
	program       Program
	kubeconfig    kubeconfig.Flags
	namespace     string
	allNamespaces bool
	selector      string
	output        outputFormat
}

func (q *query) addTo(cmd *cobra.Command) {
	q.kubeconfig.AddTo(cmd.Flags())
	cmd.Flags().StringVarP(&q.namespace, "namespace", "n", "", "the `name` of the namespace to look at")
	completeFlag(cmd, "namespace", q.completeNamespaces)
}

func (q *query) addOutputTo(cmd *cobra.Command) {
	q.output = textOutput
	cmd.Flags().VarP(&q.output, "output", "o", "text, wide or json")
	completeFlag(cmd, "output", completeFrom([]outputFormat{textOutput, wideOutput, jsonOutput}))
}

func (q *query) addSelectorTo(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&q.selector, "selector", "l", "", "take the opted-in workloads that match this "+
		"label `selector`")
}

func (q *query) addAllNamespacesTo(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&q.allNamespaces, "all-namespaces", "A", false, "look at every namespace")
}

// narrowedTo is the namespace, or all of them under -A.
func (q *query) narrowedTo(namespace string) string {
	if q.allNamespaces {
		return ""
	}
	return namespace
}

// inspector connects as kubectl would.
func (q *query) inspector(ctx context.Context) (*inspector, error) {
	config, home, err := q.kubeconfig.Load("kubectl-restamp/" + q.program.Version)
	if err != nil {
		return nil, err
	}
	config.Timeout = cmp.Or(config.Timeout, queryTimeout)
	home = cmp.Or(q.namespace, home)
	if len(validation.IsDNS1123Label(home)) > 0 {
		return nil, fmt.Errorf("%q is not the name of a namespace", home)
	}
	in, err := newInspector(ctx, config, home, q.program.ParseArgs)
	if err == nil && q.narrowedTo(q.namespace) != "" {
		// A list in a namespace that does not exist succeeds, so a typo would pass for "nothing to report".
		if _, missing := in.lookUp(ctx, api.Namespaces(), "", home); apierrors.IsNotFound(missing) {
			return nil, missing
		}
	}
	return in, err
}

func (q *query) print(cmd *cobra.Command, r report) error {
	if q.output == jsonOutput {
		return writeJSON(cmd.OutOrStdout(), r)
	}
	return writeText(cmd.OutOrStdout(), r, q.output == wideOutput)
}
