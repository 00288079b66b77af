// Package diagnosis interprets the text that failed processes leave behind, and makes it safe to store.
// It does no I/O.
package diagnosis

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// torchrunFailureLine matches the line in which torchrun reports a failed worker. Its own traceback and summary follow.
var torchrunFailureLine = regexp.MustCompile(`(?m)^.*failed \(exitcode: (-?\d+)\) local_rank: .*$`)

// peerErrors are the lowercase messages of Gloo, NCCL, gRPC, MPI and the C library for a lost connection.
var peerErrors = []string{
	"connection reset by peer", "connection closed by peer", "connection closed by remote peer", "connection was likely closed",
	"connection refused", "broken pipe", "socket closed", "remote process exited", "ncclremoteerror",
	"collective operation timeout", "distnetworkerror", "rendezvousconnectionerror", "another task died", "peer has disconnected",
	"rendezvousclosederror", "for recv operation to complete", "for send operation to complete",
}

// unreachableErrors are the lowercase messages for a name that does not resolve, or a port that is not yet open.
var unreachableErrors = []string{
	"connection refused", "name or service not known", "temporary failure in name resolution", "could not resolve host",
	"bad address '", "no such host", "no address associated with hostname", "dns resolution failed", "cannot be retrieved (gai error",
}

// rendezvousTimeouts are PyTorch's lowercase messages for a timeout while waiting for peers.
var rendezvousTimeouts = []string{
	"diststoreerror", "rendezvoustimeouterror", "waiting for clients", "timed out initializing process group", "socket timeout",
}

// serviceClients are lowercase names that identify a connection to a service such as S3 or a database, and not to a peer.
var serviceClients = []string{
	"urllib", "botocore", "requests.exceptions", "httpx", "aiohttp", "http.client", "http/client.py", "curl: (",
	"psycopg", "mysql", "sqlalchemy", "redis.exceptions", "pymongo", "paramiko", "smtplib",
}

// pythonError matches the last line of a traceback of one of Python's own exceptions, or of PyTorch's out-of-memory error.
var pythonError = regexp.MustCompile(`(?m)^(?:\[rank\d+\]: )?(?:\w+Error|torch\S*OutOfMemoryError): .*$`)

// HasOwnError reports whether a log names an exception other than a lost connection, as when clean-up after
// the real error fails too. Python's BrokenPipeError is such an exception: the frameworks raise their own.
func HasOwnError(log string) bool {
	return slices.ContainsFunc(pythonError.FindAllString(log, -1), func(line string) bool {
		return !IsPeerDisconnect(line) || strings.Contains(line, "BrokenPipeError")
	})
}

// IsPeerConnectionError reports whether a log ends with a failure to reach a peer, or to stay connected to one.
func IsPeerConnectionError(log string) bool {
	return containsInLastLines(log, slices.Concat(peerErrors, unreachableErrors, rendezvousTimeouts)) && !IsServiceClientError(log)
}

// ExtractLogTail returns the end of a log, up to where the user's own program stopped.
func ExtractLogTail(log string) string {
	if matches := torchrunFailureLine.FindAllStringIndex(log, -1); len(matches) > 0 && HasTorchrunSummary(log[matches[len(matches)-1][1]:]) {
		log = log[:matches[len(matches)-1][1]] + "\n"
	}
	return TruncateLog(log)
}

// TruncateLog returns the sanitized end of log that a status may hold.
func TruncateLog(log string) string {
	// A log of this length has been truncated, most likely within a line.
	if len(log) >= maxLogTailBytes {
		log = log[len(log)-maxLogTailBytes:]
		if _, rest, _ := strings.Cut(log, "\n"); len(rest) > maxLogTailBytes/2 {
			log = rest
		}
	}
	return SanitizeText(log)
}

// HasTorchrunSummary reports whether log contains torchrun's failure summary, which displaces the real error from a log tail.
func HasTorchrunSummary(log string) bool {
	return strings.Contains(log, "Root Cause (first observed failure)")
}

// IsPeerDisconnect reports whether log ends with a lost or refused connection.
func IsPeerDisconnect(log string) bool { return containsInLastLines(log, peerErrors) }

// containsInLastLines searches the last lines of log, up to the start of the last traceback.
// Earlier lines are ignored, since a healthy start logs refused connections too.
func containsInLastLines(log string, phrases []string) bool {
	const lastLines = 12
	lines := strings.Split(strings.ToLower(strings.TrimSpace(log)), "\n")
	for start, line := range slices.Backward(lines) {
		if strings.Contains(line, "traceback (most recent call last)") {
			lines = lines[start:]
			break
		}
	}
	end := strings.Join(lines[max(0, len(lines)-lastLines):], "\n")
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(end, phrase) })
}

// FindSignal names the signal that killed a container's process, or its launcher's worker.
func FindSignal(exitCode int32, log string) string {
	number := int(exitCode) - 128
	if match := torchrunFailureLine.FindStringSubmatch(log); match != nil && number <= 0 {
		code, _ := strconv.Atoi(match[1]) // A number that is out of range matches no signal.
		number = -code
	}
	return unix.SignalName(syscall.Signal(number))
}

// WasTerminated reports whether a container exited because of SIGTERM.
func WasTerminated(exitCode int32, log string) bool {
	return FindSignal(exitCode, log) == "SIGTERM" || strings.Contains(log, "got signal: 15")
}

// IsServiceClientError reports whether log ends in the client of a service such as S3 or a database.
func IsServiceClientError(log string) bool { return containsInLastLines(log, serviceClients) }

// IsUnreachableError reports whether log ends with a name that does not resolve, or a refused connection.
func IsUnreachableError(log string) bool { return containsInLastLines(log, unreachableErrors) }
