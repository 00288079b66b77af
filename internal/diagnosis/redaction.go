package diagnosis

import "strings"

const (
	secretMask = "***"
	// minSecretLength keeps values such as "1" or "no" from masking unrelated text.
	minSecretLength = 4
)

// MaskSecrets replaces every occurrence of the values in a log tail. Values are matched line by line,
// and between single quotes, which a shell's trace escapes. A value that the tail's start or end
// truncates is masked too.
func MaskSecrets(log string, values []string) string {
	masked := make([]bool, len(log))
	mark := func(start, length int) {
		for i := range length {
			masked[start+i] = true
		}
	}
	isSeparator := func(r rune) bool { return r == '\n' || r == '\r' || r == '\'' }
	for _, value := range values {
		for fragment := range strings.FieldsFuncSeq(SanitizeText(value), isSeparator) {
			fragment = strings.TrimSpace(fragment)
			if len(fragment) < minSecretLength {
				continue
			}
			for offset := 0; ; offset++ {
				index := strings.Index(log[offset:], fragment)
				if index < 0 {
					break
				}
				offset += index
				mark(offset, len(fragment))
			}
			for length := minSecretLength; length <= min(len(fragment), len(log)); length++ {
				if strings.HasSuffix(fragment, log[:length]) {
					mark(0, length)
				}
				if strings.HasPrefix(fragment, log[len(log)-length:]) {
					mark(len(log)-length, length)
				}
			}
		}
	}
	var result strings.Builder
	for i := range len(log) {
		switch {
		case !masked[i]:
			result.WriteByte(log[i])
		case i == 0 || !masked[i-1]:
			result.WriteString(secretMask)
		}
	}
	return SanitizeText(result.String())
}
