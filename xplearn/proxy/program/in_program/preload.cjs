// Node runs this as a recorded or replayed program starts.
require("./chance.cjs");
require("./routing.cjs");
require("./noting.cjs");
