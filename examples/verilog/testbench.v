// Feeds the core the golden vectors in the working folder, and writes its signals to dump.txt for
// `neurosim verify`. Each line of the dump has a step, a signal, a unit, a feature and a code.
module testbench;
    parameter STEPS = 1, FEATURES = 4, UNITS = 6, LABEL_BITS = 2, TIES_TO_EVEN = 1;
    parameter INPUT_BITS = 8, INPUT_FRAC = 6, WEIGHT_BITS = 10, WEIGHT_FRAC = 8;
    parameter RATE_BITS = 4, RATE_FRAC = 7;

    reg [INPUT_BITS-1:0] inputs[0:STEPS*FEATURES-1];
    reg [LABEL_BITS-1:0] targets[0:STEPS-1], labels[0:UNITS-1], label;
    reg [RATE_BITS-1:0] rates[0:STEPS-1], rate;
    reg [WEIGHT_BITS-1:0] weights[0:UNITS*FEATURES-1], load_weight;
    reg [FEATURES*INPUT_BITS-1:0] sample;
    reg [$clog2(UNITS)-1:0] load_unit;
    reg [$clog2(FEATURES+1)-1:0] load_feature;
    reg clock = 0, reset = 1, load = 0, start = 0;
    wire [$clog2(UNITS)-1:0] winner;
    wire idle;
    integer dump, step, k;

    lvq1 #(
        FEATURES, UNITS, LABEL_BITS, INPUT_BITS, INPUT_FRAC, WEIGHT_BITS, WEIGHT_FRAC,
        RATE_BITS, RATE_FRAC, TIES_TO_EVEN
    ) core (
        clock, reset, load, load_unit, load_feature, load_weight, start, sample, label, rate,
        idle, winner
    );

    always #1 clock = !clock;

    always @(posedge clock) begin
        if (core.state == core.MEASURE)
            $fdisplay(dump, "%0d accumulator %0d %0d %h", step, core.unit, core.feature, core.sum);
        if (core.state == core.MOVE)
            $fdisplay(dump, "%0d update %0d %0d %h", step, core.unit, core.feature, core.update);
    end

    initial begin
        $readmemh("start_weights.mem", weights);
        $readmemh("start_labels.mem", labels);
        $readmemh("given_input.mem", inputs);
        $readmemh("given_target.mem", targets);
        $readmemh("given_rate.mem", rates);
        dump = $fopen("dump.txt");
        @(negedge clock) {reset, load} = 2'b01;
        for (k = 0; k < UNITS * FEATURES; k = k + 1) begin
            load_unit = k / FEATURES;
            load_feature = k % FEATURES;
            {load_weight, label} = {weights[k], labels[k/FEATURES]};
            @(negedge clock);
        end
        load = 0;
        for (step = 0; step < STEPS; step = step + 1) begin
            for (k = 0; k < FEATURES; k = k + 1)
                sample[k*INPUT_BITS+:INPUT_BITS] = inputs[step*FEATURES+k];
            {label, rate, start} = {targets[step], rates[step], 1'b1};
            @(negedge clock) start = 0;
            while (!idle) @(negedge clock);
            $fdisplay(dump, "%0d winner 0 0 %h", step, winner);
            for (k = 0; k < UNITS * FEATURES; k = k + 1)
                $fdisplay(dump, "%0d weight %0d %0d %h", step, k / FEATURES, k % FEATURES, core.weights[k]);
        end
        $fclose(dump);
        $finish;
    end
endmodule
