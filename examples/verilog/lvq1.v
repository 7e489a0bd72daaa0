// A hand-written LVQ1 core that learns, with the arithmetic of docs/lvq.md. For each sample it
// measures the distance to every prototype, one feature in each clock cycle. It then moves the
// nearest prototype towards the sample if their labels are equal, and away from it otherwise.
//
// Inputs and weights are signed, and the rate is unsigned. Each has BITS bits, of which FRAC are
// fraction bits. All other signals are wide enough to be exact, so only the new weight is rounded.
module lvq1 #(
    parameter FEATURES = 4, UNITS = 6, LABEL_BITS = 2,
    parameter INPUT_BITS = 8, INPUT_FRAC = 6,
    parameter WEIGHT_BITS = 10, WEIGHT_FRAC = 8,
    parameter RATE_BITS = 4, RATE_FRAC = 7,
    parameter TIES_TO_EVEN = 1,  // 1: nearest_even, 0: nearest_up. Both saturate.
    // Do not set these. They follow from the parameters above.
    parameter FRAC = INPUT_FRAC > WEIGHT_FRAC ? INPUT_FRAC : WEIGHT_FRAC,
    parameter WHOLE = INPUT_BITS - INPUT_FRAC > WEIGHT_BITS - WEIGHT_FRAC
                    ? INPUT_BITS - INPUT_FRAC : WEIGHT_BITS - WEIGHT_FRAC,
    parameter DIFFERENCE_BITS = WHOLE + FRAC + 1,
    parameter SUM_BITS = 2 * DIFFERENCE_BITS + $clog2(FEATURES),
    parameter UNIT_BITS = $clog2(UNITS), FEATURE_BITS = $clog2(FEATURES + 1)
) (
    input clock, reset,
    // While idle, write one weight and its prototype's label.
    input load,
    input [UNIT_BITS-1:0] load_unit,
    input [FEATURE_BITS-1:0] load_feature,
    input [WEIGHT_BITS-1:0] load_weight,
    // Learn one sample, with feature 0 in the lowest bits. Hold these until idle again.
    input start,
    input [FEATURES*INPUT_BITS-1:0] sample,
    input [LABEL_BITS-1:0] label,
    input [RATE_BITS-1:0] rate,
    output idle,
    output reg [UNIT_BITS-1:0] winner
);
    localparam IDLE = 0, MEASURE = 1, MOVE = 2;
    localparam DROP = FRAC + RATE_FRAC - WEIGHT_FRAC, EXACT_BITS = DIFFERENCE_BITS + RATE_BITS + DROP + 2;
    localparam signed [EXACT_BITS-1:0] HIGH = 2 ** (WEIGHT_BITS - 1) - 1, LOW = -HIGH - 1;

    reg signed [WEIGHT_BITS-1:0] weights[0:UNITS*FEATURES-1];
    reg [LABEL_BITS-1:0] labels[0:UNITS-1];
    reg [1:0] state;
    reg [UNIT_BITS-1:0] unit;
    reg [FEATURE_BITS-1:0] feature;
    reg [SUM_BITS-1:0] accumulator, least;

    // The squared distance, in neurosim's signals:
    // e = difference(x - w),  s = accumulator(s + product(e * e))
    wire signed [INPUT_BITS-1:0] x = sample[feature*INPUT_BITS+:INPUT_BITS];
    wire signed [WEIGHT_BITS-1:0] w = weights[unit*FEATURES+feature];
    wire signed [DIFFERENCE_BITS-1:0] difference = (x <<< FRAC - INPUT_FRAC) - (w <<< FRAC - WEIGHT_FRAC);
    wire signed [2*DIFFERENCE_BITS-1:0] product = difference * difference;
    wire [SUM_BITS-1:0] sum = accumulator + $unsigned(product);
    wire last_feature = feature == FEATURES - 1;
    wire wins = unit == 0 || sum < least;

    // The new weight, where r is the rate, and t is 1 for the right label and -1 for a wrong one:
    // w = weight(w + update(t * r * e))
    wire signed [EXACT_BITS-1:0] step = $signed({1'b0, rate}) * difference;
    wire signed [EXACT_BITS-1:0] update = labels[unit] == label ? step : -step;
    wire signed [EXACT_BITS-1:0] exact = (w <<< DROP) + update;
    // Round away the lowest DROP bits, and then saturate.
    wire signed [EXACT_BITS-1:0] floored = exact >>> DROP;
    wire tie = exact[DROP-1:0] == 1'b1 << DROP - 1;
    wire carry = exact[DROP-1] && !(TIES_TO_EVEN && tie && !floored[0]);
    wire signed [EXACT_BITS-1:0] rounded = floored + $signed({1'b0, carry});
    wire signed [WEIGHT_BITS-1:0] moved = rounded > HIGH ? HIGH : rounded < LOW ? LOW : rounded;

    assign idle = state == IDLE;

    always @(posedge clock) begin
        if (reset) begin
            state <= IDLE;
        end else if (idle) begin
            if (load) begin
                weights[load_unit*FEATURES+load_feature] <= load_weight;
                labels[load_unit] <= label;
            end
            {unit, feature, accumulator} <= 0;
            if (start) state <= MEASURE;
        end else begin
            feature <= last_feature ? 0 : feature + 1;
            accumulator <= last_feature ? 0 : sum;
            if (state == MOVE) begin
                weights[unit*FEATURES+feature] <= moved;
                if (last_feature) state <= IDLE;
            end else if (last_feature) begin
                if (wins) {least, winner} <= {sum, unit};
                unit <= unit < UNITS - 1 ? unit + 1 : wins ? unit : winner;
                if (unit == UNITS - 1) state <= MOVE;
            end
        end
    end
endmodule
