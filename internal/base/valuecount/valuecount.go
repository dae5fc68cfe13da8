// Package valuecount estimates how many values a text holds, before it is decoded. A decoded value can take a
// hundred times the room of its text, so the size of a text does not bound the memory that it needs.
package valuecount

// YAML counts the marks that can start a value, even those inside a string.
func YAML(text string) int {
	marks := 0
	for i := range len(text) {
		switch text[i] {
		case ',', '[', '{':
			marks++
		case '-', ':', '?':
			if i+1 == len(text) || text[i+1] <= ' ' || text[i+1] >= 0x80 { // some line breaks are not ASCII
				marks++
			}
		}
	}
	return marks
}

// JSON counts the commas and the opening brackets outside strings. One of them comes before each inner value.
func JSON(text []byte) int {
	marks, inString := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case !inString && (c == ',' || c == '[' || c == '{'):
			marks++
		}
	}
	return marks
}
