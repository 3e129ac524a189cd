import blocks from "./blocks.sh";
import inputs from "./inputs.sh";
import listing from "./listing.sh";
import offer from "./offer.sh";
import results from "./results.sh";
import transfer from "./transfer.sh";
import unpack from "./unpack.sh";

export const fileScripts = {
  "blocks.sh": blocks,
  "inputs.sh": inputs,
  "listing.sh": listing,
  "offer.sh": offer,
  "results.sh": results,
  "transfer.sh": transfer,
  "unpack.sh": unpack,
};
