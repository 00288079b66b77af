package sagemaker

import (
	"fmt"
	"strings"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
)

// SageMaker gives all hosts the same variables, so a shell script first works out the rank and the master.
// A command or variable may contain these placeholders for them.
const (
	rankPlaceholder   = "\x00rank\x00"
	masterPlaceholder = "\x00master\x00"
)

// SageMaker takes at most 100 arguments of 256 characters each.
const (
	maxArguments = 100
	maxArgument  = 256
)

// buildEntrypoint joins the arguments into the script again, and runs it.
func buildEntrypoint() []string {
	return []string{"/bin/sh", "-c", `IFS=; _ty_script="$*"; unset IFS; eval "$_ty_script"`, "trainyard"}
}

// preamble needs only tr and sort, since an image may have neither Python nor jq. Hosts are sorted
// because nothing promises that each is given them in the same order, and a master's name can
// take minutes to resolve. The prefix keeps the script off the job's own variables.
const preamble = `set -e
_ty_config=$(tr -d ' \t\r\n' </opt/ml/input/config/resourceconfig.json)
field() { _ty_value=${_ty_config#*\"$1\":}; [ "$_ty_value" != "$_ty_config" ]; }
field current_host; _ty_value=${_ty_value#\"}; _ty_self=${_ty_value%%\"*}
field hosts; _ty_value=${_ty_value#?}; _ty_hosts=$(echo "${_ty_value%%]*}" | tr -d \" | tr , '\n' | LC_ALL=C sort)
_ty_rank=; _ty_master=; _ty_count=0
for _ty_host in $_ty_hosts; do _ty_master=${_ty_master:-$_ty_host}; [ "$_ty_host" != "$_ty_self" ] || _ty_rank=$_ty_count; _ty_count=$((_ty_count + 1)); done
: "${_ty_rank:?this host is not in resourceconfig.json}"
if field network_interface_name; then _ty_value=${_ty_value#\"}; _ty_value=${_ty_value%%\"*}
export NCCL_SOCKET_IFNAME="${NCCL_SOCKET_IFNAME:-$_ty_value}" GLOO_SOCKET_IFNAME="${GLOO_SOCKET_IFNAME:-$_ty_value}"; fi
_ty_count=0
while [ $_ty_count -lt 900 ] && command -v getent >/dev/null && ! getent hosts "$_ty_master" >/dev/null; do sleep 1; _ty_count=$((_ty_count + 1)); done
_ty_nl=$(printf '\n.'); _ty_nl=${_ty_nl%.}
`

// buildScriptArguments returns the script, in pieces. The variables are those that differ between hosts.
func buildScriptArguments(command []string, workingDir string, variables []corev1.EnvVar) ([]string, error) {
	script := strings.ReplaceAll(preamble, "\n", "; ")
	for _, variable := range variables {
		script += "export " + variable.Name + "=" + quoteWord(variable.Value) + "; "
	}
	if workingDir != "" {
		script += "mkdir -p " + quoteWord(workingDir) + "; cd " + quoteWord(workingDir) + "; "
	}
	// With exec, SageMaker's SIGTERM reaches the command.
	words := []string{script + "exec"}
	for _, word := range command {
		words = append(words, quoteWord(word))
	}
	script = strings.Join(words, " ")
	if over := len(script) - maxArguments*(maxArgument-utf8.UTFMax); over > 0 {
		return nil, fmt.Errorf("the command is %d bytes longer than SageMaker allows; put the code in the image", over)
	}

	var pieces []string
	for len(script) > maxArgument {
		end := maxArgument
		for !utf8.RuneStart(script[end]) {
			end--
		}
		pieces, script = append(pieces, script[:end]), script[end:]
	}
	return append(pieces, script), nil
}

// SageMaker checks each argument against the pattern ".*", which matches no line break.
var escapes = strings.NewReplacer(
	"'", `'\''`,
	rankPlaceholder, `'"$_ty_rank"'`,
	masterPlaceholder, `'"$_ty_master"'`,
	"\n", `'"$_ty_nl"'`,
	"\r", `'"$(printf '\r')"'`,
	"\u0085", `'"$(printf '\302\205')"'`,
	"\u2028", `'"$(printf '\342\200\250')"'`,
	"\u2029", `'"$(printf '\342\200\251')"'`,
)

func quoteWord(word string) string { return "'" + escapes.Replace(word) + "'" }
