package main

func Example() {
	main()
	// Output:
	// HEARD THAT 1 TIME(S)
	// HEARD THAT 2 TIME(S)
	// HEARD THAT 3 TIME(S)
}
