/* The activations, numbered as in yoke/layers.h, and their derivatives in terms of their results. */

DEVICE_FUNCTION float activate(int activation, float slope, float x)
{
    return activation == 1   ? (x < 0 ? slope * x : x)
           : activation == 2 ? tanh(x)
           : activation == 3 ? 1 / (1 + exp(-x))
                             : x;
}

DEVICE_FUNCTION float derivative(int activation, float slope, float y)
{
    return activation == 1   ? (y > 0 ? 1 : slope)
           : activation == 2 ? 1 - y * y
           : activation == 3 ? y * (1 - y)
                             : 1;
}
